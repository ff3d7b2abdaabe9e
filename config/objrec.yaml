# Every parameter at its default. Copy this file, keep what you change, and pass it as params_file.
# docs/ros.md and `ros2 param describe` say what each one does.
/**:
  ros__parameters:
    library: ""
    enabled: true
    objects: [""]
    target: ""
    tracking: true
    publish_tf: true
    fixed_frame: ""
    max_rate: 0.0
    rectified: auto
    optical_frame: auto
    depth_tolerance: 0.015
    depth_wait: 0.03
    min_score: 0.0
    threads: 1
