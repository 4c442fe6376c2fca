exports_files([
    "farhandConfig.cmake",
    "make_bundle.py",
    "make_wheel.py",
    "relocation.py",
])
