# Publishes the outputs of tofu-controller's Terraform object flux-system/eks. See docs/how-to/publish-from-a-cluster.md.
# It reads the state, since the controller's Secret of outputs does not say what is sensitive, and outlives spec.destroy.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: outpub
  namespace: flux-system
  annotations:
    # A role with the policy from: outpub policy writer --to ssm://prod/eks
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/YOUR-WRITER-ROLE
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: outpub
  namespace: flux-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    # With spec.workspace, put that name in place of default.
    # A state of more than 1 MiB, compressed, goes on in tfstate-default-eks-part-1 and so on. Add those.
    resourceNames: [tfstate-default-eks]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: outpub
  namespace: flux-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: outpub
subjects:
  - kind: ServiceAccount
    name: outpub
    namespace: flux-system
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: outpub-eks
  namespace: flux-system
spec:
  schedule: "*/10 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 540
      podFailurePolicy:
        rules:
          # 3 is a guard's refusal, which would be the same next time.
          - action: FailJob
            onExitCodes: {operator: In, values: [3]}
      template:
        spec:
          serviceAccountName: outpub
          restartPolicy: Never
          containers:
            - name: outpub
              image: registry.example.com/outpub:0.3.0 # built from the Dockerfile at the top of this repository
              # With spec.workspace, end the source with ?workspace=NAME: the default state is then empty, or old.
              args: [apply, "kubernetes://flux-system/eks", --to, "ssm://prod/eks?region=eu-west-1"]
              resources:
                requests: {cpu: 50m, memory: 128Mi}
                limits: {memory: 512Mi}
              securityContext:
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
                seccompProfile:
                  type: RuntimeDefault
