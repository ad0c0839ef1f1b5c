package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// publish pushes the image and the chart, and writes the files to attach to a release.
func (r release) publish() error {
	if r.image == nil || !strings.HasPrefix(r.chartRepository, "oci://") {
		return errors.New("set IMAGE to REGISTRY/NAME, and CHART_REPOSITORY to oci://REGISTRY/PATH")
	}
	// The image is pushed once the other files are built, so that their failure publishes nothing.
	err := r.buildDist(func() (file, error) {
		if err := r.buildImage(); err != nil {
			return file{}, err
		}
		return r.sbom()
	})
	if err != nil {
		return err
	}
	// The chart goes last, since it is what users install from.
	_, err = output("bin/helm", "push", filepath.Join(r.out, r.chartName()), r.chartRepository)
	return err
}

// sbom lists the modules in the pushed image's programs, the plugin among them.
func (r release) sbom() (file, error) {
	targets, err := r.choose(imagePlatforms)
	if err == nil {
		err = os.Setenv("SYFT_CHECK_FOR_APP_UPDATE", "false")
	}
	if err != nil {
		return file{}, err
	}
	content, err := output("bin/conda-syft/bin/syft", "scan", "registry:"+r.image.Name(), "--platform", targets[0].String(), "--output", "spdx-json")
	return file{name: "sbom.spdx.json", content: content}, err
}
