"""Engines that turn table cells and evidence into ln Z and expected counts."""
