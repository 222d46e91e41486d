#!/usr/bin/env bash
# Five activations as they are usually written, each beside a better formula, in f32 and bf16.
#
# Usage: examples/gallery.sh FOLDER [OPTIONS OF ulplab math]
set -euo pipefail
out=${1:?name a folder for the records}
options=("${@:2}")
mkdir -p "$out"

# sweep NAME TRUTH USUAL BETTER
sweep() {
  for format in f32 bf16; do
    ulplab math --ref "$2" --expr "$3" --expr "$4" --format "$format" --json "$out/$1-$format.json" "${options[@]}"
  done
}

# expf(-x) overflows below -88.7, where the truth is still above zero.
sweep sigmoid '1/(1+exp(-x))' \
  '1/(1+expf(-x))' \
  'expf(fminf(x,0))/(1+expf(-fabsf(x)))'

# 1 absorbs a small e^x, and a large one overflows.
sweep softplus 'max(x,0)+log1p(exp(-abs(x)))' \
  'logf(1+expf(x))' \
  'fmaxf(x,0)+log1pf(expf(-fabsf(x)))'

# The same overflow as the sigmoid's. In two halves, e^x does not underflow before x has scaled it.
sweep silu 'x/(1+exp(-x))' \
  'x/(1+expf(-x))' \
  'x/(1+expf(-fabsf(x)))*expf(fminf(x,0)/2)*expf(fminf(x,0)/2)'

# 1 + erf cancels for a negative x.
sweep gelu 'x/2*erfc(-x/sqrt(2))' \
  '0.5f*x*(1+erff(x*0.70710678f))' \
  '0.5f*x*erfcf(-x*0.70710678f)'

# So does 1 + tanh, which is twice a sigmoid.
u='1.5957691f*(x+0.044715f*x*x*x)'
sweep gelu-tanh 'x/(1+exp(-2*sqrt(2/pi)*(x+0.044715*x*x*x)))' \
  '0.5f*x*(1+tanhf(0.79788456f*(x+0.044715f*x*x*x)))' \
  "x*expf(fminf($u,0))/(1+expf(-fabsf($u)))"
