# Argo Rollouts following a ragvet release. It needs Argo Rollouts 1.8 or later, and has not been run on a cluster.
#
# Each analysis polls the release until ragvet allows the next share, and aborts the rollout if ragvet halts.
# Your router must keep each user on one side, and your application must log `experiment` (the release's name)
# and `variant` (control or candidate) with each interaction. A split that strays from the share halts the release.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: ragvet
spec:
  args:
    - name: release
    - name: share
    - name: token
      valueFrom:
        secretKeyRef: { name: ragvet, key: ingest-token }
  metrics:
    - name: release
      # With both conditions, a reply that meets neither is inconclusive, and polling goes on.
      successCondition: "result.share >= {{args.share}}"
      failureCondition: "result.state in ['halted', 'blocked']"
      # There is no count: reaching one is a success, even if every reply was inconclusive.
      interval: 10s
      consecutiveSuccessLimit: 1
      inconclusiveLimit: 100000000
      # While ragvet cannot be reached, the share holds. After an hour of that, the rollout aborts.
      consecutiveErrorLimit: 360
      provider:
        web:
          url: "http://ragvet:7248/v1/releases/{{args.release}}"
          headers:
            - { key: Authorization, value: "Bearer {{args.token}}" }
          jsonPath: "{$}"
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: assistant
spec:
  workloadRef: { apiVersion: apps/v1, kind: Deployment, name: assistant }
  strategy:
    canary:
      steps:
        - analysis:
            templates: &ragvet [{ templateName: ragvet }]
            args: [&release { name: release, value: v2 }, { name: share, value: "0.05" }]
        - setWeight: 5
        - analysis: { templates: *ragvet, args: [*release, { name: share, value: "0.25" }] }
        - setWeight: 25
        - analysis: { templates: *ragvet, args: [*release, { name: share, value: "0.5" }] }
        - setWeight: 50
        - analysis: { templates: *ragvet, args: [*release, { name: share, value: "1.0" }] }
