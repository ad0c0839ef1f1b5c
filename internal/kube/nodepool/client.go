package nodepool

import (
	"context"
	"encoding/json"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/trunkcompat/trunkcompat/internal/kube"
)

// Client reads and writes NodePools.
type Client struct{ api *kube.Client }

// NewClient returns a Client that uses a connection.
func NewClient(api *kube.Client) Client { return Client{api} }

// GetPool reads a pool from the API server.
func (c Client) GetPool(ctx context.Context, name string) (NodePool, error) {
	return parseAnswer(c.request(http.MethodGet).Name(name).Do(ctx))
}

// request takes its answer raw, because the dynamic client would parse the long entry three times.
func (c Client) request(verb string) *rest.Request {
	request := c.api.CoreV1().RESTClient().Verb(verb).SetHeader("Accept", runtime.ContentTypeJSON)
	return request.AbsPath("/apis", kube.NodePools.Group, kube.NodePools.Version).Resource(kube.NodePools.Resource)
}

func (c Client) patch(name string, kind types.PatchType, manager string) *rest.Request {
	return c.request(http.MethodPatch).Name(name).SetHeader("Content-Type", string(kind)).Param("fieldManager", manager)
}

// send makes a request with a body in JSON, and returns the pool that is its answer.
func send[T any](ctx context.Context, request *rest.Request, body T) (NodePool, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return NodePool{}, err
	}
	return parseAnswer(request.Body(data).Do(ctx))
}

func parseAnswer(result rest.Result) (NodePool, error) {
	if err := result.Error(); err != nil {
		return NodePool{}, err
	}
	body, _ := result.Raw()
	return Parse(body)
}

// DryRunManager is the field manager of DryRunPool, by which the webhook knows to leave that request alone.
const DryRunManager = kube.FieldManager + "-dry-run"

// DryRunPool asks whether the API server would accept a whole NodePool, given as JSON. It stores nothing.
func (c Client) DryRunPool(ctx context.Context, name string, object []byte, exists bool) error {
	request := c.request(http.MethodPost).SetHeader("Content-Type", runtime.ContentTypeJSON).Param("fieldManager", DryRunManager)
	if exists {
		// Unlike an update, a patch needs no further permission.
		patch, err := json.Marshal([]jsonpatch.Operation{jsonpatch.NewOperation("replace", "", json.RawMessage(object))})
		if err != nil {
			return err
		}
		request, object = c.patch(name, types.JSONPatchType, DryRunManager), patch
	}
	return request.Body(object).MaxRetries(0).Param("dryRun", metav1.DryRunAll).Do(ctx).Error()
}
