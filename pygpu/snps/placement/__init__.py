"""Find each marker's site by mapping its flanks, and classify how sure that is."""
