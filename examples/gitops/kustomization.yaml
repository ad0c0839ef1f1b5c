# A folder that an Argo CD Application or a Flux Kustomization can deploy.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - policy
  - nodepools
