"""Analysis of whole characters: arrays in, arrays out."""
