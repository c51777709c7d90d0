# graphray on Kubernetes, for KubeRay 1.5.1 or later. docs/cluster.md has the steps.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: graphray
spec:
  # A database has one server at a time, so a second cluster could never become ready beside the first.
  upgradeStrategy:
    type: None
  serveConfigV2: |
    applications:
      - name: graphray
        import_path: serve_app.on_cluster:application
        route_prefix: /
  rayClusterConfig:
    rayVersion: 2.61.0
    enableInTreeAutoscaling: true
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: head
              image: registry.example/graphray:cpu
              envFrom: &secrets
                - secretRef:
                    name: graphray
              env: &settings
                - {name: GRAPHRAY_PORT, value: "8000"}
                - {name: GRAPHRAY_REPLICAS, value: "3"}
                - {name: GRAPHRAY_AUTOSCALED_GPUS, value: "4"}
                - {name: GRAPHRAY_ALLOWED_HOSTS, value: graphray-serve-svc}
                - {name: RAY_SERVE_ENABLE_HA_PROXY, value: "1"}
                - {name: RAY_SERVE_THROUGHPUT_OPTIMIZED, value: "1"}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources: &size
                limits: {cpu: "8", memory: 64Gi, ephemeral-storage: 100Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: registry.example/graphray:cpu
                envFrom: *secrets
                env: *settings
                resources: *size
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: registry.example/graphray:gpu
                envFrom: *secrets
                env: *settings
                resources:
                  limits: {cpu: "8", memory: 64Gi, ephemeral-storage: 100Gi, nvidia.com/gpu: "1"}
