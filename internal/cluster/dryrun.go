package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// DryRunManager is the field manager of DryRunPool, by which the webhook knows to leave that request alone.
const DryRunManager = FieldManager + "-dry-run"

// DryRunPool asks whether the API server would accept a whole NodePool, given as JSON. It stores nothing.
func (c *Client) DryRunPool(ctx context.Context, name string, object []byte, exists bool) error {
	request, path := c.core.RESTClient().Post(), []string{"/apis", NodePools.Group, NodePools.Version, NodePools.Resource}
	if exists {
		// Unlike an update, a patch needs no further permission.
		patch, err := json.Marshal([]jsonpatch.Operation{jsonpatch.NewOperation("replace", "", json.RawMessage(object))})
		if err != nil {
			return err
		}
		request, path, object = c.core.RESTClient().Patch(types.JSONPatchType), append(path, name), patch
	} else {
		request.SetHeader("Content-Type", "application/json")
	}
	return request.AbsPath(path...).SetHeader("Accept", "application/json").MaxRetries(0).
		Param("dryRun", "All").Param("fieldManager", DryRunManager).Body(object).Do(ctx).Error()
}

// IsRefusal reports whether the API server has turned a write down, as opposed to failing or finding it out of date.
func IsRefusal(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	switch code := status.Status().Code; code {
	case http.StatusNotFound, http.StatusConflict, http.StatusTooManyRequests:
		return false
	default:
		return code >= http.StatusBadRequest && code < http.StatusInternalServerError
	}
}
