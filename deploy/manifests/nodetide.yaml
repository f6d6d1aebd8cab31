---
# Source: nodetide/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodetide
  namespace: nodetide
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide

---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodetide
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
rules:
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch]}
  # Before an upgrade, the API server's metrics tell which removed APIs are still called.
  - {nonResourceURLs: [/metrics], verbs: [get]}
  # rbac.releasePods or rbac.patchPods
  - {apiGroups: [""], resources: [pods], verbs: [get, patch]}
---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodetide-operator
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
rules:
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodetide
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodetide}
subjects:
  - kind: ServiceAccount
    name: nodetide
    namespace: nodetide
---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodetide
  namespace: kube-node-lease
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
rules:
  # A node's Lease proves that it is back from a reboot.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodetide
  namespace: kube-system
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [nodetide-state, nodetide-overrides, nodetide-status, nodetide-history, nodetide-archive, nodetide-pools, nodetide-state-damaged, nodetide-overrides-damaged], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [nodetide-overrides], verbs: [list, watch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [nodetide-source, nodetide-output], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nodetide], verbs: [get, update]}
  # RBAC cannot limit a create by name; the admission policy does.
  - {apiGroups: [""], resources: [configmaps, secrets, events], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodetide
  namespace: default
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
rules:
  # Kubernetes keeps the Events of Nodes here.
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodetide-operator
  namespace: kube-system
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [nodetide-state, nodetide-overrides, nodetide-status, nodetide-history, nodetide-archive, nodetide-pools, nodetide-state-damaged, nodetide-overrides-damaged], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [nodetide-overrides], verbs: [update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nodetide], verbs: [get]}
---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodetide-uninstall
  namespace: kube-system
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [nodetide-state, nodetide-overrides, nodetide-status, nodetide-history, nodetide-archive, nodetide-pools, nodetide-state-damaged, nodetide-overrides-damaged], verbs: [delete]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [nodetide-source, nodetide-output], verbs: [delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nodetide], verbs: [delete]}
---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodetide
  namespace: kube-node-lease
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodetide}
subjects:
  - kind: ServiceAccount
    name: nodetide
    namespace: nodetide
---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodetide
  namespace: kube-system
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodetide}
subjects:
  - kind: ServiceAccount
    name: nodetide
    namespace: nodetide
---
# Source: nodetide/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodetide
  namespace: default
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodetide}
subjects:
  - kind: ServiceAccount
    name: nodetide
    namespace: nodetide
---
# Source: nodetide/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nodetide
  namespace: nodetide
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: nodetide
      app.kubernetes.io/instance: nodetide
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: nodetide
        app.kubernetes.io/name: nodetide
        app.kubernetes.io/part-of: nodetide
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: scratch
    spec:
      serviceAccountName: nodetide
      enableServiceLinks: false
      priorityClassName: system-cluster-critical
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - key: CriticalAddonsOnly
          operator: Exists
        - effect: NoSchedule
          key: node-role.kubernetes.io/control-plane
          operator: Exists
        - effect: NoSchedule
          key: nodetide.dev/not-ready
          operator: Exists
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: nodetide
                    app.kubernetes.io/instance: nodetide
      containers:
        - name: nodetide
          image: "registry.example.com/nodetide:edit-me"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - https://git.example.com/fleet.git
            - --interval=1m
            - --log-level=info
            - --metrics-address=:8081
            - --output=json
            - --path=clusters/edit-me
            - --git-token-file=/etc/nodetide/git-token/token
          env:
            - name: NODETIDE_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: NODETIDE_POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: NODETIDE_POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
            - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
          ports:
            - {name: metrics, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: git-token, mountPath: /etc/nodetide/git-token, readOnly: true}
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: 1Gi}
        - name: git-token
          secret:
            secretName: "git"
            defaultMode: 288
            items:
              - {key: "token", path: "token"}

---
# Source: nodetide/templates/rbac.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodetide
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps, secrets], operations: [CREATE]}
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CREATE]}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: kube-system}
  matchConditions:
    - name: nodetide
      expression: request.userInfo.username == "system:serviceaccount:nodetide:nodetide"
  validations:
    - expression: object.metadata.name.matches("^nodetide(-|$)")
      reason: Forbidden
      message: nodetide may create only objects of its own in kube-system
    # Kubernetes fills a Secret of another type with a token, or takes it for one.
    - expression: request.resource.resource != "secrets" || dyn(object).type == "Opaque"
      reason: Forbidden
      message: nodetide may create only an Opaque Secret
---
# Source: nodetide/templates/rbac.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodetide-pods
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  matchConditions:
    - name: nodetide
      expression: request.userInfo.username == "system:serviceaccount:nodetide:nodetide"
  validations:
    - expression: object.spec == oldObject.spec
      reason: Forbidden
      message: without rbac.patchPods, nodetide may change only the metadata of a pod
---
# Source: nodetide/templates/rbac.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodetide
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
spec:
  policyName: nodetide
  validationActions: [Deny]
---
# Source: nodetide/templates/rbac.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodetide-pods
  labels:
    app.kubernetes.io/name: nodetide
    app.kubernetes.io/instance: nodetide
    app.kubernetes.io/part-of: nodetide
spec:
  policyName: nodetide-pods
  validationActions: [Deny]
