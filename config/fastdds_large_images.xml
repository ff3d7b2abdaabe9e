<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS' shared-memory segment of 512 kB is smaller than one frame, so frames are lost or
     sent again. Start the camera driver with FASTDDS_DEFAULT_PROFILES_FILE set to this file
     (FASTRTPS_DEFAULT_PROFILES_FILE before Kilted).
     It names no network transport: ROS adds its own, and so ROS_LOCALHOST_ONLY still holds. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
