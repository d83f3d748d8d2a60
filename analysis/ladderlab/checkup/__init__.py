"""The checks of `cw doctor`: the packages, the toolchain and simulator, the scope, and the board."""
