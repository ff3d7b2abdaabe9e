"""The pixels decide: candidates are aligned to the frame, scored and played off against rivals."""
