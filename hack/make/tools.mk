CONTROLLER_GEN := $(BIN)/controller-gen
CRD_REF_DOCS := $(BIN)/crd-ref-docs
GOLANGCI_LINT := $(BIN)/golangci-lint
GORELEASER := $(BIN)/goreleaser
HELM := $(BIN)/helm
KUSTOMIZE := $(BIN)/kustomize
PROMTOOL := $(BIN)/promtool
KUBECTL := $(BIN)/kubectl
KARPENTER := $(BIN)/karpenter
VPC_CONTROLLER := $(BIN)/vpc-resource-controller-v1.7.15 $(BIN)/vpc-resource-controller-v1.7.16 $(BIN)/webhooks/vpc-resource-controller
CONTROL_PLANE := $(BIN)/etcd $(BIN)/kube-apiserver $(BIN)/kube-scheduler $(BIN)/kube-controller-manager $(KUBECTL)
OUTSIDE_CRDS := $(BIN)/crds/karpenter $(BIN)/crds/karpenter-oldest $(BIN)/crds/aws

TOOLS := $(CONTROLLER_GEN) $(CRD_REF_DOCS) $(GOLANGCI_LINT) $(GORELEASER) $(HELM) $(KUSTOMIZE) $(PROMTOOL) \
	$(KARPENTER) $(VPC_CONTROLLER) $(CONTROL_PLANE) $(BIN)/etcd-recent $(OUTSIDE_CRDS)

# The script holds the pins and knows whether a tool is current, so make always asks it.
$(TOOLS): $(BIN)/%: check-pins
	@hack/tools/install.sh $*

.PHONY: check-pins
check-pins:
