package simulation

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trunkcompat/trunkcompat/internal/kube"
	"github.com/trunkcompat/trunkcompat/internal/kube/nodepool"
)

const (
	marker             = "managed-by.trunkcompat"
	policiesAnnotation = "trunkcompat.io/policies"
	revisionAnnotation = "trunkcompat.io/revision"
	awsNodeClass       = "karpenter.k8s.aws"
)

type requirement struct {
	Key       string   `json:"key"`
	Operator  string   `json:"operator"`
	Values    []string `json:"values,omitempty"`
	MinValues int      `json:"minValues,omitempty"`
	// Later stands for a field of a Karpenter that is yet to come.
	Later string `json:"later,omitempty"`
}

// pool is a NodePool as the API server stores it.
type pool struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name            string            `json:"name"`
		UID             types.UID         `json:"uid,omitempty"`
		ResourceVersion string            `json:"resourceVersion,omitempty"`
		Labels          map[string]string `json:"labels,omitempty"`
		Annotations     map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Template struct {
			Spec struct {
				NodeClassRef struct {
					Group string `json:"group"`
				} `json:"nodeClassRef"`
				Requirements []requirement `json:"requirements"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

func newPool(name, nodeClassGroup string) *pool {
	p := &pool{TypeMeta: metav1.TypeMeta{APIVersion: "karpenter.sh/v1", Kind: "NodePool"}}
	p.Metadata.Name, p.Spec.Template.Spec.NodeClassRef.Group = name, nodeClassGroup
	return p
}

func parsePool(data []byte) *pool {
	p := &pool{}
	return must(p, json.Unmarshal(data, p))
}

func (p *pool) json() []byte { return must(json.Marshal(p)) }

func (p *pool) name() string { return p.Metadata.Name }

func (p *pool) list() []requirement { return p.Spec.Template.Spec.Requirements }

// with returns a copy that has other requirements.
func (p *pool) with(list ...requirement) *pool {
	changed := *p
	changed.Metadata.Annotations = maps.Clone(p.Metadata.Annotations)
	changed.Spec.Template.Spec.Requirements = append([]requirement{}, list...)
	return &changed
}

func (r requirement) marked() bool { return r.Key == keyType && slices.Contains(r.Values, marker) }

func (p *pool) users() []requirement {
	return slices.DeleteFunc(slices.Clone(p.list()), requirement.marked)
}

// entry returns the marked requirement, or nil.
func (p *pool) entry() *requirement {
	if i := slices.IndexFunc(p.list(), requirement.marked); i >= 0 {
		return &p.list()[i]
	}
	return nil
}

func (p *pool) annotated() bool { return p.Metadata.Annotations[policiesAnnotation] != "" }

func (p *pool) names(policy string) bool {
	return slices.Contains(strings.Split(p.Metadata.Annotations[policiesAnnotation], ","), policy)
}

func (p *pool) rendered() bool { return p.entry() != nil && !p.annotated() }

// userWrites is a deploy, or an edit.
func (w *world) userWrites(incoming *pool) {
	stored := w.manifests[incoming.Metadata.Name]
	admitted, by := w.admit(stored, incoming, "kubectl")
	if w.ruleRefuses(admitted) {
		w.checkRefusal(admitted, by)
		return
	}
	if by != nil {
		w.checkWrite(w.viewOf(by), stored, incoming, admitted)
	}
	w.storePool(admitted)
}

// admit passes a write through the webhook, and says which replica answered, if one did.
func (w *world) admit(stored, incoming *pool, fieldManager string) (*pool, *replica) {
	if !w.webhookEnabled || w.has(webhookDown) {
		return incoming, nil
	}
	by := w.admitter()
	var request admission.Request
	request.Object.Raw, request.Options.Raw = incoming.json(), []byte(`{"fieldManager":"`+fieldManager+`"}`)
	if stored != nil {
		request.OldObject.Raw = stored.json()
	}
	response := by.Webhook.Handle(silent, request)
	if !response.Allowed {
		w.breaks(neverWorse, "the webhook denied a write: %v", response.Result)
	}
	if len(response.Patches) == 0 {
		return incoming, by
	}
	return parsePool(patched(request, response)), by
}

func (w *world) admitter() *replica {
	if w.standbyAdmits {
		return w.standby
	}
	return w.leader
}

func patched(request admission.Request, response admission.Response) []byte {
	patch := must(jsonpatch.DecodePatch(must(json.Marshal(response.Patches))))
	return must(patch.Apply(request.Object.Raw))
}

func (w *world) storePool(p *pool) {
	meta := &p.Metadata
	if stored := w.manifests[meta.Name]; stored != nil && bytes.Equal(stored.json(), p.json()) {
		return
	}
	if meta.ResourceVersion = w.revision.next(); meta.UID == "" {
		meta.UID = types.UID(meta.ResourceVersion)
	}
	w.manifests[meta.Name], w.everOurs[entryKey(p)] = p, w.everOurs[entryKey(p)] || p.annotated()
	w.pools.put(meta.Name, must(nodepool.Parse(p.json())), meta.ResourceVersion)
}

func (w *world) deletePool(name string) {
	delete(w.manifests, name)
	w.pools.remove(name)
	for _, m := range slices.Clone(w.machines) {
		if m.pool == name {
			w.terminate(m)
		}
	}
}

// poolServer answers the real client's patches without a socket, so that the bodies and their
// optimistic locks are the product's own. It keeps no managed fields.
type poolServer struct {
	client *kube.Client
	world  *world
}

func newPoolServer() *poolServer {
	s := &poolServer{}
	s.client = must(kube.NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: s}, kube.DefaultNamespace))
	return s
}

func (s *poolServer) RoundTrip(request *http.Request) (*http.Response, error) {
	query := request.URL.Query()
	code, body := s.world.patchPool(path.Base(request.URL.Path), must(io.ReadAll(request.Body)), query.Get("fieldManager"), query.Has("dryRun"))
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

func (w *world) patchPool(name string, patch []byte, fieldManager string, dryRun bool) (code int, body []byte) {
	stored := w.manifests[name]
	switch {
	case w.has(poolWritesFail):
		return http.StatusForbidden, nil
	case stored == nil:
		return http.StatusNotFound, nil
	}
	incoming := parsePool(must(jsonpatch.MergePatch(stored.json(), patch)))
	if incoming.Metadata.ResourceVersion != stored.Metadata.ResourceVersion {
		return http.StatusConflict, nil
	}
	admitted, _ := w.admit(stored, incoming, fieldManager)
	if w.ruleRefuses(admitted) {
		return http.StatusForbidden, nil
	}
	if !dryRun {
		w.writes++
		w.checkWrite(w.viewOf(w.leader), stored, stored, admitted)
		w.storePool(admitted)
	}
	if w.has(repliesLost) {
		return http.StatusGatewayTimeout, nil
	}
	return http.StatusOK, admitted.json()
}
