# Written by hand, since controller-gen has no marker for match conditions. Run "make generate" after a change.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  # The API server calls configurations in the order of their names, and vpc-resource-mutating-webhook is
  # what adds pod-eni to a pod. Under a name that sorts before that one, the condition below would miss the pod.
  name: zz-trunkcompat-pods
webhooks:
  - name: pods.trunkcompat.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: trunkcompat-webhook
        namespace: trunkcompat-system
        path: /mutate-v1-pod
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
      # The operator may not create pods. It tests this webhook with a dry run of a status update.
      - apiGroups: [trunkcompat.io]
        apiVersions: [v1alpha1]
        operations: [UPDATE]
        resources: [trunkcompatibilitypolicies/status]
    # A pod is not validated until later, so its list of containers can still be null.
    matchConditions:
      - name: pod-eni-or-dry-run-of-status
        expression: >-
          request.resource.resource != 'pods' ? request.dryRun :
          ['containers', 'initContainers'].exists(list,
          list in object.spec && object.spec[list] != null && object.spec[list].exists(c,
          has(c.resources.requests) && 'vpc.amazonaws.com/pod-eni' in c.resources.requests))
