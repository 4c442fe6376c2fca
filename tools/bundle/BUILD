exports_files([
    "farhandConfig.cmake",
    "make_bundle.py",
])
