# A GitHub Actions workflow for a repository that Argo CD or Flux deploys.
# It fails a pull request that would leave a NodePool unprotected, or replace a running node.
name: Check NodePools

on:
  pull_request:
    paths: [examples/gitops/**]

permissions:
  contents: read

jobs:
  plan:
    # The runner needs kubectl, kubectl-trunkcompat, and a kubeconfig whose user has the role trunkcompat-doctor.
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v5
      - name: Plan what would be deployed
        shell: bash # this sets pipefail, so that a broken kustomization fails the step
        run: |
          kubectl kustomize examples/gitops |
            kubectl trunkcompat plan -f - --fail-on refused,replaced,exposed
