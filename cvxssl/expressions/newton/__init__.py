"""From a solver's answer to the last digits, with the slopes at its kinks. Nothing here is proved."""
