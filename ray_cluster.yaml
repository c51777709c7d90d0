# An autoscaling cluster on AWS. docs/cluster.md has the steps.
cluster_name: graphray
auth_mode: token
max_workers: 20
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-west-2
  use_internal_ips: true

auth:
  ssh_user: ubuntu

docker:
  image: registry.example/graphray:cpu
  container_name: graphray
  run_options:
    - --ulimit nofile=65536:65536
    # Serve's faster proxy, which also holds a stream back for a slow reader.
    - --env RAY_SERVE_ENABLE_HA_PROXY=1
    - --env RAY_SERVE_THROUGHPUT_OPTIMIZED=1

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: r7i.2xlarge
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs:
            VolumeSize: 200
  cpu:
    min_workers: 1
    max_workers: 16
    resources: {}
    node_config:
      InstanceType: r7i.2xlarge
      BlockDeviceMappings: *disk
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {}
    docker:
      worker_image: registry.example/graphray:gpu
    node_config:
      InstanceType: g6.4xlarge
      BlockDeviceMappings: *disk

# The image holds everything.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
