# The two models of a feedback scan: one for all 20 positions of an object, and one for every fourth.
# Export each with `orchestrator export`; docs/pi.md shows how the rig uses them.
seed: 7
stages:
  scans: {uses: lab, scenes: 200, background: true}
  # For your own measurements, put this in its place:
  # scans: {uses: campaign, path: campaign}
  pieces: {uses: segment, from: scans, width: 20, background: measured}
  few: {uses: segment, from: scans, width: 20, background: measured, every: 4}
  split: {uses: split, from: pieces, by: group, test: 0.5, validation: 0.15}
  full: {uses: train, from: [pieces, split], model: scan-net}
  coarse: {uses: train, from: [few, split], model: scan-net}
