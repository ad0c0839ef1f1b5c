package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/trunkcompat/trunkcompat/internal/catalog"
	"github.com/trunkcompat/trunkcompat/internal/cluster"
)

// errUnusableCatalog is about a ConfigMap that was read, but holds no catalogue that we understand.
var errUnusableCatalog = errors.New("cannot be used")

// catalogStore is the catalogue's ConfigMap in a cluster.
type catalogStore struct {
	configMaps corev1client.ConfigMapInterface
	namespace  string
}

func (e *env) catalogStore() (*catalogStore, error) {
	config, err := e.restConfig()
	if err != nil {
		return nil, err
	}
	if !e.timeoutGiven() {
		config.Timeout = answerTimeout
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return &catalogStore{core.ConfigMaps(e.namespace()), e.namespace()}, nil
}

func (s *catalogStore) String() string {
	return "ConfigMap " + s.namespace + "/" + cluster.CatalogConfigMap
}

// addTo adds the stored releases to a catalogue, and returns the ConfigMap, even an unusable one. If
// there is none it returns one that is yet to be created.
func (s *catalogStore) addTo(ctx context.Context, joined *joinedCatalog) (*corev1.ConfigMap, error) {
	object, err := s.configMaps.Get(ctx, cluster.CatalogConfigMap, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return newCatalogConfigMap(s.namespace), nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s: %w", s, err)
	}
	stored, err := catalogIn(object)
	if err == nil {
		err = joined.add(s.String(), stored)
	}
	if err != nil {
		return object, fmt.Errorf("the %s %w: %w", s, errUnusableCatalog, err)
	}
	return object, nil
}

// write stores what addTo returned, under its optimistic lock.
func (s *catalogStore) write(ctx context.Context, object *corev1.ConfigMap) error {
	var err error
	if object.ResourceVersion == "" {
		_, err = s.configMaps.Create(ctx, object, metav1.CreateOptions{})
	} else {
		_, err = s.configMaps.Update(ctx, object, metav1.UpdateOptions{})
	}
	switch {
	case object.ResourceVersion == "" && apierrors.IsNotFound(err):
		return fmt.Errorf("there is no namespace %s; name the operator's with --namespace", s.namespace)
	case err != nil:
		return fmt.Errorf("cannot write the %s: %w", s, err)
	default:
		return nil
	}
}

func newCatalogConfigMap(namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{
			Name: cluster.CatalogConfigMap, Namespace: namespace,
			Labels: map[string]string{"app.kubernetes.io/name": "trunkcompat"},
		},
	}
}

func catalogIn(object *corev1.ConfigMap) (*catalog.Catalog, error) {
	text := cmp.Or(object.Data[cluster.CatalogKey], string(object.BinaryData[cluster.CatalogKey]))
	if text == "" {
		return nil, errors.New("it has no key " + cluster.CatalogKey)
	}
	return catalog.Parse([]byte(text))
}

// putCatalog sets the one key, after checking that the operator could read it, and reports whether it changed.
func putCatalog(object *corev1.ConfigMap, cat *catalog.Catalog) (bool, error) {
	data, err := cat.Marshal()
	if err != nil {
		return false, err
	}
	if _, err := catalog.Parse(data); err != nil {
		return false, err
	}
	changed := object.Data[cluster.CatalogKey] != string(data)
	if object.Data == nil {
		object.Data = map[string]string{}
	}
	object.Data[cluster.CatalogKey] = string(data)
	delete(object.BinaryData, cluster.CatalogKey)
	return changed, nil
}
