#!/bin/bash
# After the build, from the repository root: bash scratch/gpu.sh   (about 5 minutes; all output under $OUT)
export PYTHONPATH=$PWD
python scratch/sweep.py cuda 1 35 > $OUT/cuda.jsonl 2> $OUT/cuda.err
python -m benchmarks gpu_enable --results $OUT > $OUT/gpu_enable.txt 2>&1
python -m benchmarks gpu_enable_training --only eager > $OUT/training_eager.txt 2>&1
python scratch/sweep.py cpu 16 12 > $OUT/cpu16.jsonl 2>&1
python scratch/t2.py > $OUT/overhead.txt 2>&1
timeout 120 python scratch/compiled.py 0 1 2 3 4 5 6 7 > $OUT/compiled.txt 2>&1
timeout 200 python -m pytest tests/enable -m gpu -n 6 -q --tb=short 2>&1 | cut -c1-500 > $OUT/tests.txt
tail -n 5 $OUT/tests.txt $OUT/training_eager.txt
