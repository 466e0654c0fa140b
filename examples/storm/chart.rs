//! Draws requests per second over time.

use plotters::prelude::*;
use std::path::Path;
use storm_model::{Drill, Results};

const COLOURS: [RGBColor; 4] =
    [RGBColor(110, 110, 110), RGBColor(230, 159, 0), RGBColor(213, 60, 40), RGBColor(0, 114, 178)];

pub fn draw(
    path: &Path,
    drill: &Drill,
    runs: &[(&str, Results)],
    until: f64,
) -> anyhow::Result<()> {
    let rates: Vec<_> = runs.iter().map(|(_, results)| results.requests_each_second()).collect();
    let requests = rates.iter().flatten().copied();
    let capacity = drill.server.capacity.unwrap_or(0.0);
    let top = 1.3 * f64::from(requests.max().unwrap_or(1)).max(capacity);

    let canvas = SVGBackend::new(path, (860, 400)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas)
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d(0.0..until, 0.0..top)?;
    let whole = |value: &f64| format!("{value:.0}");
    chart
        .configure_mesh()
        .disable_mesh()
        .x_desc("seconds")
        .y_desc("requests per second at the server")
        .x_label_formatter(&whole)
        .y_label_formatter(&whole)
        .label_style(("sans-serif", 16))
        .draw()?;

    let (starts, ends) =
        (drill.server.starts.as_secs_f64(), drill.server.fault_ends().as_secs_f64());
    chart.draw_series([Rectangle::new(
        [(starts, 0.0), (ends.min(until), top)],
        BLACK.mix(0.06).filled(),
    )])?;
    chart.draw_series([Text::new(" fault", (starts, top * 0.98), ("sans-serif", 16))])?;
    if capacity > 0.0 {
        chart.draw_series(DashedLineSeries::new(
            [(0.0, capacity), (until, capacity)],
            4,
            4,
            BLACK.into(),
        ))?;
        chart.draw_series([Text::new(
            "capacity",
            (until * 0.9, capacity + top * 0.05),
            ("sans-serif", 16),
        )])?;
    }
    for (((name, _), rate), colour) in runs.iter().zip(rates).zip(COLOURS) {
        let points = (0..).map(f64::from).zip(rate).take_while(|&(time, _)| time < until);
        let style = colour.stroke_width(2);
        chart
            .draw_series(LineSeries::new(
                points.map(|(time, requests)| (time + 0.5, requests.into())),
                style,
            ))?
            .label(*name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .margin(0)
        .label_font(("sans-serif", 16))
        .draw()?;
    Ok(canvas.present()?)
}
