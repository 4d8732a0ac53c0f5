# All that trimtab needs in a namespace:  kubectl apply -n NAMESPACE -f role.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: trimtab}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: trimtab}
rules:
  # Keep the one of these three that your `kind` uses.
  - {apiGroups: [batch], resources: [jobs], verbs: [create, list, delete]}
  - {apiGroups: [adaptdl.petuum.com], resources: [adaptdljobs], verbs: [create, list, delete]}
  - {apiGroups: [frameworkcontroller.microsoft.com], resources: [frameworks], verbs: [create, list, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  # Optional: tells why a pod does not appear or start, as under a quota or with a missing volume.
  - {apiGroups: [""], resources: [events], verbs: [list]}
  # Optional, with Kueue: tells why a Job is not admitted, and lets `trimtab doctor` look for the queue.
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads, localqueues], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: trimtab}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trimtab}
subjects: [{kind: ServiceAccount, name: trimtab}]
