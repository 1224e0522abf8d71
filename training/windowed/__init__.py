"""Batches, features and losses for the engines that fill gaps between keys."""
