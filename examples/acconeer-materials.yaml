# Cardboard, glass or plastic, from a 60 GHz radar's range profiles, tested on objects that the model has never seen.
# The recordings are by Martín Encabo Contreras (github.com/mecyc/TFG_RADAR_60GHZ, GPL-3.0); docs/results-scans.md
# describes the three .npz files. Put them in acconeer_materials/ beside this file, or use --set stages.profiles.path.
seed: 7
stages:
  profiles:
    uses: import-profiles
    path: acconeer_materials
    range: {start: 10 cm, stop: 24 cm}
    axes: [sample, frame, range]
    columns: {id: name, group: object_id}
  split:
    uses: split
    from: profiles
    by: group
    folds: 10
    validation: 0
    sweep: {fold: {start: 1, stop: 10, step: 1}}
  train:
    uses: train
    from: [profiles, split]
    sweep: {model: [./acconeer-models.py:NearestNeighbour, ./acconeer-models.py:LevelKernel, svm, profile-net]}
  report: {uses: report, from: train}
