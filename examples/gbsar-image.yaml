# Import one measured scan and focus it. The file is the example in github.com/filt27/OmegaK, by Filip Turčinović:
# put it in gbsar_pi_example/ beside this file, or use --set stages.scans.path=FILE.
stages:
  scans:
    uses: import-scans
    path: gbsar_pi_example
    frequency: {center: 24 GHz, bandwidth: 1.3 GHz, points: 1024}
    step: 5 mm
    range_offset: 10 cm
  images: {uses: backproject, from: scans, y: {start: 0.1, stop: 0.6}, pixel: 2 mm}
  report: {uses: report, from: [scans, images]}
