"""What the engines that fill gaps between key poses share: windows, rules about gaps, and polish."""
