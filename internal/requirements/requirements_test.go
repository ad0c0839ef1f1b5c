package requirements

import (
	"reflect"
	"slices"
	"testing"

	"github.com/trunkcompat/trunkcompat/internal/instancetype"
)

func TestOperators(t *testing.T) {
	labels := []string{"", "4", "5", "6"}
	for operator, want := range map[Operator][]string{
		In: {"5"}, NotIn: {"", "4", "6"}, Exists: {"4", "5", "6"}, DoesNotExist: {""},
		Gt: {"6"}, Gte: {"5", "6"}, Lt: {"4"}, Lte: {"4", "5"}, "FromALaterKarpenter": labels,
	} {
		r := Requirement{Operator: operator, Values: []string{"5"}}
		if got := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return !r.Matches(label) }); !slices.Equal(got, want) {
			t.Errorf("%s 5 matches %q, want %q", operator, got, want)
		}
	}
}

func TestStarvation(t *testing.T) {
	left := []*instancetype.Type{new(instancetype.Table).Get("m5.large"), new(instancetype.Table).Get("m5.xlarge")}
	closed := new(instancetype.Table).With("m8a.large", "m8g.large").All()
	for _, c := range []struct {
		name    string
		r       Requirement
		starves bool
	}{
		{"another CPU maker", Requirement{Key: instancetype.KeyCPUMaker, Operator: In, Values: []string{"amd"}}, true},
		{"another architecture, by its old key", Requirement{Key: "beta.kubernetes.io/arch", Operator: NotIn, Values: []string{"amd64"}}, true},
		{"a placeholder for the architecture", Requirement{Key: instancetype.KeyArchitecture, Operator: In, Values: []string{"${ARCH}"}}, false},
		{"enough sizes", Requirement{Key: instancetype.KeySize, Operator: Exists, MinValues: 2}, false},
		{"too few families", Requirement{Key: instancetype.KeyFamily, Operator: Exists, MinValues: 2}, true},
		{"the marker is no value", Requirement{Key: instancetype.KeyName, Operator: Exists, MinValues: 3}, true},
		{"two types cannot have three CPU counts", Requirement{Key: "karpenter.k8s.aws/instance-cpu", Operator: Exists, MinValues: 3}, true},
		{"zones do not depend on types", Requirement{Key: "topology.kubernetes.io/zone", Operator: Exists, MinValues: 3}, false},
	} {
		if why := NewSet([]Requirement{c.r}, nil).Starvation(slices.Values(left), slices.Values(closed)); (why.Cause != "") != c.starves {
			t.Errorf("%s: got %+v", c.name, why)
		}
	}
}

func TestFit(t *testing.T) {
	withoutSpecs := &instancetype.Type{CPUMakers: []string{"amd", "intel"}}
	for _, c := range []struct {
		key    string
		values []string
		want   Fit
	}{
		{instancetype.KeyCPUMaker, []string{"amd", "intel"}, Fits},
		{instancetype.KeyCPUMaker, []string{"amd"}, MayFit},
		{instancetype.KeyCPUMaker, []string{"aws"}, DoesNotFit},
		{instancetype.KeyHypervisor, []string{"nitro"}, MayFit},
	} {
		if got := (Requirement{Key: c.key, Operator: In, Values: c.values}).Fit(withoutSpecs); got != c.want {
			t.Errorf("%s in %v: got %d, want %d", c.key, c.values, got, c.want)
		}
	}
}

func TestUnchecked(t *testing.T) {
	const clockSpeed = "karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz"
	set := NewSet([]Requirement{{Key: instancetype.KeyFamily}, {Key: instancetype.KeyCPUMaker}, {Key: instancetype.KeyMemory}, {Key: clockSpeed}, {Key: "example.com/team"}},
		map[string]string{"topology.kubernetes.io/zone": "us-west-2a"})
	if got := set.Unchecked(); !slices.Equal(got, []string{clockSpeed, "topology.kubernetes.io/zone"}) {
		t.Errorf("got %v", got)
	}
}

func TestSplit(t *testing.T) {
	user := Requirement{Key: instancetype.KeyName, Operator: In, Values: []string{"m5.large"}}
	ours := func(operator Operator, values ...string) Requirement {
		return Requirement{Key: instancetype.KeyName, Operator: operator, Values: values}
	}
	want := &Entry{In, []string{"c5.large", "m5.large"}}
	for _, c := range []struct {
		name string
		list []Requirement
		tidy bool
	}{
		{"as we write it", []Requirement{user, want.Requirement()}, true},
		{"not last", []Requirement{want.Requirement(), user}, false},
		{"sorted by a tool", []Requirement{user, ours(In, "c5.large", "m5.large", Marker)}, false},
		{"twice", []Requirement{ours(NotIn, Marker, "r8a.large"), user, ours(In, Marker, "c5.large", "m5.large", "r8a.large")}, false},
	} {
		if users, entry, tidy := Split(c.list); !reflect.DeepEqual(users, []Requirement{user}) || !entry.Equal(want) || tidy != c.tidy {
			t.Errorf("%s: got %v, %v, %t", c.name, users, entry, tidy)
		}
	}
}
