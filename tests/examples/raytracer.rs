//! The ray tracer against a second rendering of its scene: recursive, in `f64`, with Rust's maths.

use crate::program::{build, output_of};
use std::array::from_fn;
use std::f64::consts::TAU;
use std::process::Command;

type Vector = [f64; 3];

fn along(start: Vector, direction: Vector, distance: f64) -> Vector {
    from_fn(|i| start[i] + direction[i] * distance)
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn unit(v: Vector) -> Vector {
    v.map(|part| part / dot(v, v).sqrt())
}

struct Surface {
    distance: f64,
    normal: Vector,
    colour: Vector,
    mirror: f64,
}

fn spheres_met(origin: Vector, direction: Vector) -> impl Iterator<Item = Surface> {
    let ring = (0..7).map(|i| {
        let angle = TAU * f64::from(i) / 7.0;
        let colour =
            from_fn(|part| (0.35 + 0.6 * (angle - TAU * part as f64 / 3.0).cos()).max(0.02));
        ([2.1 * angle.cos(), 0.45, 2.1 * angle.sin()], 0.45, colour, 0.15)
    });
    ring.chain([([0.0, 1.0, 0.0], 1.0, [0.8, 0.8, 0.9], 0.8)]).filter_map(
        move |(centre, radius, colour, mirror)| {
            let offset = along(origin, centre, -1.0);
            let (b, c) = (2.0 * dot(offset, direction), dot(offset, offset) - radius * radius);
            let distance = (-b - (b * b - 4.0 * c).sqrt()) / 2.0;
            (distance > 0.0).then(|| Surface {
                distance,
                normal: unit(along(offset, direction, distance)),
                colour,
                mirror,
            })
        },
    )
}

fn floor_met(origin: Vector, direction: Vector) -> Option<Surface> {
    let distance = -origin[1] / direction[1];
    let [x, _, z] = along(origin, direction, distance).map(|part| part.floor() as i64);
    let colour = if (x ^ z) & 1 == 0 { [0.08, 0.1, 0.14] } else { [0.8, 0.76, 0.7] };
    (direction[1] < 0.0).then_some(Surface {
        distance,
        normal: [0.0, 1.0, 0.0],
        colour,
        mirror: 0.2,
    })
}

fn radiance(origin: Vector, direction: Vector, bounces: u32) -> Vector {
    let (haze, zenith, sunlight, ambient) =
        ([0.75, 0.8, 0.9], [0.1, 0.25, 0.7], [1.0, 0.95, 0.85], [0.1, 0.12, 0.17]);
    if bounces == 0 {
        return [0.0; 3];
    }
    let surfaces = spheres_met(origin, direction).chain(floor_met(origin, direction));
    let Some(surface) = surfaces.min_by(|a, b| a.distance.total_cmp(&b.distance)) else {
        return along(haze, along(zenith, haze, -1.0), direction[1].sqrt());
    };
    let point = along(along(origin, direction, surface.distance), surface.normal, 0.001);
    let reflected = along(direction, surface.normal, -2.0 * dot(direction, surface.normal));
    let sun = unit([-0.5, 0.7, -0.5]);
    let facing = dot(surface.normal, sun);
    let lit = f64::from(facing > 0.0 && spheres_met(point, sun).next().is_none());
    let glint = dot(reflected, sun).max(0.0).powi(60);
    let beyond = radiance(point, reflected, bounces - 1);
    let clarity = (-(surface.distance / 25.0).powi(2)).exp();
    from_fn(|i| {
        let matte = surface.colour[i] * (1.0 - surface.mirror);
        let leaving = matte * ambient[i]
            + lit * sunlight[i] * (matte * facing + glint)
            + surface.mirror * beyond[i];
        clarity * leaving + (1.0 - clarity) * haze[i]
    })
}

fn pixel(column: usize, row: usize, width: usize, height: usize) -> Vector {
    let (yaw, pitch) = (f64::atan2(-3.0, 5.0), f64::atan2(-1.8, f64::hypot(3.0, 5.0)));
    let focal_length = height as f64 / 2.0 / (TAU / 16.0).tan();
    let mut total = [0.0; 3];
    for (dx, dy) in [(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)] {
        let (x, y) =
            (column as f64 + dx - width as f64 / 2.0, height as f64 / 2.0 - row as f64 - dy);
        let (rise, ahead) = (
            y * pitch.cos() + focal_length * pitch.sin(),
            focal_length * pitch.cos() - y * pitch.sin(),
        );
        let direction =
            unit([x * yaw.cos() + ahead * yaw.sin(), rise, ahead * yaw.cos() - x * yaw.sin()]);
        total = along(total, radiance([3.0, 2.4, -5.0], direction, 4), 0.25);
    }
    total.map(|part| part.min(1.0).powf(1.0 / 2.2) * 255.0)
}

fn assert_shows_the_scene(image: &str, width: usize, height: usize) {
    let body = image.strip_prefix(&format!("P3\n{width} {height}\n255\n")).expect("a PPM header");
    let samples: Vec<u8> = body.split_whitespace().map(|sample| sample.parse().unwrap()).collect();
    assert_eq!(samples.len(), width * height * 3);
    let differs = |(at, rgb): &(usize, &[u8])| {
        let expected = pixel(at % width, at / width, width, height);
        (0..3).any(|i| (f64::from(rgb[i]) - expected[i]).abs() > 0.6)
    };
    // A ray that grazes an edge may fall on its other side in `F32`.
    let differing = samples.chunks(3).enumerate().filter(differs).count();
    assert!(differing <= width * height / 1000, "{differing} pixels differ");
}

#[test]
fn the_picture_shows_the_scene() {
    assert_shows_the_scene(
        &output_of(&mut Command::new(build("examples/raytracer/main.tine")), b""),
        640,
        400,
    );
}

/// The behaviour suite requires these same bytes of every tier and board.
#[test]
fn the_stored_thumbnail_shows_the_scene() {
    assert_shows_the_scene(include_str!("../../examples/raytracer/thumbnail.out"), 48, 30);
}
