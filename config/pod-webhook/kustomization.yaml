apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# The pod webhook is part of ../default. This folder adds nothing, and lets an overlay that lists it build.
resources: []
