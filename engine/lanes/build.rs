//! With `LADDERLAB_BUILD=native`, the cores are compiled for this processor's vector instructions alone.

#[path = "src/detect.rs"]
mod detect;

fn main() {
    println!("cargo::rerun-if-env-changed=LADDERLAB_BUILD");
    match std::env::var("LADDERLAB_BUILD").unwrap_or_default().as_str() {
        "native" => println!("cargo::rustc-env=LANES_ONLY_LEVEL={}", detect::widest_level()),
        "" => {}
        other => println!("cargo::error=LADDERLAB_BUILD may be `native` or empty, but is {other:?}"),
    }
}
