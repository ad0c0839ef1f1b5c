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
GITOPS_CONTROLLERS := $(BIN)/argocd $(BIN)/crds/argocd $(BIN)/kustomize-controller $(BIN)/crds/flux

TOOLS := $(CONTROLLER_GEN) $(CRD_REF_DOCS) $(GOLANGCI_LINT) $(GORELEASER) $(HELM) $(KUSTOMIZE) $(PROMTOOL) \
	$(KARPENTER) $(VPC_CONTROLLER) $(CONTROL_PLANE) $(BIN)/etcd-recent $(OUTSIDE_CRDS) $(GITOPS_CONTROLLERS)

# The script holds the pins and knows whether a tool is current, so make always asks it.
$(TOOLS): $(BIN)/%: check-pins
	@hack/tools/install.sh $*

# These come only from conda-forge, so they need micromamba. The stamp's name changes with the pins.
CONDA_PINS := actionlint=1.7.12 opentofu=1.11.5 runc=1.4.1 syft=1.44.0 terraform-provider-external=2.4.0 terraform-provider-kubernetes=3.1.0 valkey-server=9.1.0
CONDA_TOOLS := $(BIN)/conda/.pins-$(firstword $(shell echo $(CONDA_PINS) | cksum))

$(CONDA_TOOLS):
	@command -v micromamba >/dev/null || { echo 'This target needs micromamba on your PATH.' >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --quiet --yes --override-channels --channel conda-forge --prefix $(@D) $(CONDA_PINS)
	@touch $@

.PHONY: check-pins
check-pins:
