package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/manifest"
	"github.com/trunkcompat/trunkcompat/internal/text"
)

// maxCatalogFileBytes allows for the largest catalogue, indented or escaped in a manifest.
const maxCatalogFileBytes = 2 << 20

// readCatalogFile reads a catalogue, or manifests among which is its ConfigMap.
func readCatalogFile(path string, stdin io.Reader) (*catalog.Catalog, error) {
	// The limit is on the text, and UTF-16 takes two bytes for each character.
	data, err := manifest.ReadAtMost(path, stdin, 2*maxCatalogFileBytes+4)
	if err != nil {
		return nil, err
	}
	if data = text.Decode(data); len(data) > maxCatalogFileBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxCatalogFileBytes>>20)
	}
	if yaml.IsJSONBuffer(data) && !bytes.Contains(data, []byte(`"ConfigMap"`)) {
		return catalog.Parse(data)
	}
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), len(data)); ; {
		var object corev1.ConfigMap
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("it holds neither a catalogue nor the ConfigMap %s", catalog.ConfigMap)
		case err != nil:
			return nil, fmt.Errorf("it is neither a catalogue nor a valid manifest: %w", err)
		case object.Kind == "ConfigMap" && object.Name == catalog.ConfigMap:
			return kube.DecodeCatalog(&object).Parse()
		}
	}
}
