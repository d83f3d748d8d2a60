"""Simulated scopes and boards below the `chipwhisperer` package, which takes them for USB devices.

From the package down: `libusb` is the bus, `device` the requests that all scopes share, and `nano`, `fpga`
and `husky` each kind's own. They reach the `board` through the `connector`, and see its `supply` through
the `adc`. All of it stays in this process.
"""
