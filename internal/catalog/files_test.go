package catalog

import (
	"strings"
	"testing"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

func TestTheEmbeddedFilesReadBack(t *testing.T) {
	if files, err := Embedded().Files(); err != nil || files != (Files{embeddedController, embeddedKarpenter, embeddedSpecs}) {
		t.Errorf("writing the embedded catalogue again changes it: %v", err)
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	const m5 = `"m5.large": "amd64,2,intel,8192,`
	for want, files := range map[string]Files{
		"specs.json: the file of specs is truncated":      {Specs: embeddedSpecs[:5000]},
		"specs.json: the file of specs has the newer":     {Specs: `{"formatVersion": 2}`},
		"specs.json: the specs' labels are not":           {Specs: strings.Replace(embeddedSpecs, "instance-cpu", "instance-cores", 1)},
		`specs.json: the specs of "m5.large": "0" cannot`: {Specs: strings.Replace(embeddedSpecs, m5, `"m5.large": "amd64,0,intel,8192,`, 1)},
		`the specs of "m5.large": "x86" cannot`:           {Specs: strings.Replace(embeddedSpecs, m5, `"m5.large": "x86,2,intel,8192,`, 1)},
		`the specs of "m5.large": there are 14 values`:    {Specs: strings.Replace(embeddedSpecs, m5, `"m5.large": "amd64,2,8192,`, 1)},
		`specs.json: "M5" is not an instance type`:        {Specs: strings.Replace(embeddedSpecs, `"m5.large"`, `"M5"`, 1)},
		"karpenter.json: the file of Karpenter's tables":  {Karpenter: embeddedKarpenter[:5000]},
		"karpenter.json: release v1.0.0 should have 774":  {Karpenter: strings.Replace(embeddedKarpenter, `"a1.large": 9,`, "", 1)},
		"karpenter.json: release v1.0.0 is listed twice":  {Karpenter: strings.Replace(embeddedKarpenter, `"v1.0.8"`, `"v1.0.0"`, 1)},
	} {
		files.Controller = embeddedController
		if _, err := files.Parse(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEachValueOfARowGoesToItsField(t *testing.T) {
	want := instancetype.Specs{
		Architecture: "arm64", CPUs: "64", CPUMaker: "aws", MemoryMiB: "131072", Hypervisor: "nitro", LocalNVMeGB: "900",
		GPUName: "t4g", GPUMaker: "nvidia", GPUCount: "2", GPUMemoryMiB: "16384",
		AcceleratorName: "u30", AcceleratorMaker: "xilinx", AcceleratorCount: "4", EBSMbps: "19000", EncryptionInTransit: "false",
	}
	got, err := instancetype.ParseSpecs("arm64,64,aws,131072,nitro,900,t4g,nvidia,2,16384,u30,xilinx,4,19000,false")
	if err != nil || got != want {
		t.Errorf("got %#v, %v", got, err)
	}
}

func FuzzSpecs(f *testing.F) {
	f.Add("amd64,2,intel,8192,nitro,,,,,,,,,4750,false")
	f.Add("arm64,64,aws,131072,,,t4g,nvidia,2,16384,,,,19000,false")
	f.Fuzz(func(t *testing.T, row string) {
		if specs, err := instancetype.ParseSpecs(row); err == nil && specs.String() != row {
			t.Errorf("%q reads back as %q", row, specs)
		}
	})
}
