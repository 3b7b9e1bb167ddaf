# A Raspberry Pi with Waveshare's High-Precision AD/DA board, one IVS-362 that is turned by hand,
# and a 28BYJ-48 motor. Wiring and every setting: docs/pi.md. Pins are BCM numbers.
converter:
  dac_reference: 5 V              # as the VREF jumper is set

modules:
  - pol: [HH, VV]                 # you are asked to turn it
    dac: A
    i: 2                          # IF1 on AD2; for I and Q, add q: 3
    monitor: 7                    # DA0 is also wired to AD7
    enable: {pin: 20, active: high}
    offset: 2.8 V
    limits: [0.7 V, 2.5 V]
    # Modules differ, so nothing transmits until this holds your own module's measured rows,
    # written like [[1.5 V, 23.98 GHz], [1.7 V, 24.12 GHz], [1.9 V, 24.27 GHz]].
    tuning: []

sweep: {center: 24.125 GHz, bandwidth: 200 MHz, points: 1024}

rail:
  coils: [6, 13, 19, 26]          # IN1 to IN4 of the ULN2003
  steps_per_mm: 101.9             # 4075.8 half steps for each turn of a 20-tooth GT2 pulley
  speed_mm_per_s: 4.5
  travel: 0.9 m
  home: {pin: 16, active: high}   # a normally closed switch to ground

scan: {step: 1 cm, positions: 60}
