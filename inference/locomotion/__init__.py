"""The clips of a locomotion set, before they are solved: cycles in every direction, an idle, and what joins them."""
