//! Ten seconds of 16 kHz audio, or its thousand frames, through each kernel.

use criterion::{Criterion, criterion_group, criterion_main};
use earmark_features::{Analyser, Deltas, Descriptor, FilterBank, Framing, Normaliser};

const N_BINS: usize = 257;

fn noise(len: usize) -> Vec<f32> {
    (0..len).map(|n| (n * n % 2001) as f32 / 1000.0 - 1.0).collect()
}

/// Evenly spaced filters, each `width` bins wide.
fn filters(count: usize, width: usize) -> FilterBank {
    let weight = |i: usize| {
        let first = i / N_BINS * (N_BINS - width) / count;
        f32::from((first..first + width).contains(&(i % N_BINS)))
    };
    FilterBank::new(&(0..count * N_BINS).map(weight).collect::<Vec<_>>(), N_BINS)
}

fn analysis(criterion: &mut Criterion) {
    let samples = noise(160_000);
    let cepstra = |remove_noise| Descriptor::Bands {
        filters: filters(24, 20),
        floor: 1e-10,
        remove_noise,
        transform: Some(FilterBank::new(&noise(13 * 24), 24)),
    };
    let correlation = Descriptor::Correlation {
        filters: filters(128, 1),
        floor: 1e-10,
        radius: 4,
        lags: vec![3, 10, 25, 50],
    };
    for (name, descriptor, block) in [
        ("cepstra", cepstra(false), samples.len()),
        ("cepstra, a frame at a time", cepstra(false), 160),
        ("cepstra with noise removal", cepstra(true), samples.len()),
        ("correlation", correlation, samples.len()),
    ] {
        let framing = Framing {
            window: vec![1.0; 400],
            hop: 160,
            fft_size: 512,
            lead: 120,
            pre_emphasis: 0.97,
            sphinx: false,
        };
        let mut analyser = Analyser::new(framing, vec![descriptor]).unwrap();
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| {
                let mut frames = vec![];
                samples.chunks(block).for_each(|block| analyser.push(block, &mut frames).unwrap());
                frames
            })
        });
    }
}

fn stages(criterion: &mut Criterion) {
    let frames = noise(1000 * 45);
    let mut deltas = Deltas::new(vec![noise(9); 3], 15).unwrap();
    criterion.bench_function("deltas", |bencher| {
        bencher.iter(|| deltas.push(&frames[..1000 * 15], &mut vec![]))
    });
    let mut normaliser = Normaliser::new(45, 200, 200, Some(1e-6)).unwrap();
    criterion.bench_function("normalisation", |bencher| {
        bencher.iter(|| normaliser.push(&frames, &mut vec![]))
    });
}

criterion_group!(benches, analysis, stages);
criterion_main!(benches);
