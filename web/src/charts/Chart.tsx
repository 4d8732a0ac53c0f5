import type { EChartsOption } from "echarts";
import { BarChart, CustomChart, LineChart, ScatterChart } from "echarts/charts";
import { GridComponent, MarkLineComponent, ToolboxComponent, TooltipComponent } from "echarts/components";
import { init, use as register, type EChartsType } from "echarts/core";
import { CanvasRenderer } from "echarts/renderers";
import { useEffect, useRef } from "preact/hooks";

import { trialHref, useSweep } from "../state/sweep";
import { useTheme } from "../state/theme";
import { tooltipOf, type Datum } from "./options";

register([
  BarChart,
  LineChart,
  ScatterChart,
  CustomChart,
  GridComponent,
  MarkLineComponent,
  TooltipComponent,
  ToolboxComponent,
  CanvasRenderer,
]);

const LENS = "M2 7a5 5 0 1 0 10 0a5 5 0 1 0 -10 0M10.6 10.6L14 14M5 7h4";

interface Props {
  // What the chart shows, for those who cannot see it.
  label: string;
  height: number;
  // Called when `inputs` or the theme have changed.
  draw: () => EChartsOption;
  inputs: unknown[];
  zooms?: boolean;
}

// A series' `id` of this form makes the whole series stand for a trial.
export const seriesId = (trial: number, run: number) => `trial ${trial} run ${run}`;

function trialAt({ data, seriesId: id }: { data?: unknown; seriesId?: string }): number | undefined {
  return (data as Datum | null | undefined)?.trial ?? (id?.startsWith("trial ") ? parseInt(id.slice(6)) : undefined);
}

// A click on anything that stands for a trial opens that trial.
export function Chart({ label, height, draw, inputs, zooms }: Props) {
  const { feed } = useSweep();
  const theme = useTheme();
  const box = useRef<HTMLDivElement>(null);
  const chart = useRef<EChartsType | null>(null);
  const drawn = useRef<unknown[]>([]);

  useEffect(() => {
    if (!box.current) return;
    const made = init(box.current);
    chart.current = made;
    drawn.current = [];
    made.on("click", (event) => {
      const trial = trialAt(event);
      if (trial === undefined) return;
      // On the trial's own page, a click leaves the reader's choices as they are.
      const href = trialHref(feed, trial);
      if (href.split("?")[0] !== location.hash.split("?")[0]) location.hash = href;
    });
    // An observer also reports the size that the box has at first, and each resizing draws the whole chart anew.
    const observer = new ResizeObserver(() => {
      const { clientWidth, clientHeight } = made.getDom();
      if (clientWidth !== made.getWidth() || clientHeight !== made.getHeight()) made.resize();
    });
    observer.observe(box.current);
    return () => {
      observer.disconnect();
      made.dispose();
    };
  }, [feed]);

  useEffect(() => {
    const now = [theme.isDark, ...inputs];
    if (now.length === drawn.current.length && now.every((input, index) => Object.is(input, drawn.current[index])))
      return;
    drawn.current = now;
    const own = draw();
    // The vertical axis's name leaves room beside it for the zoom buttons.
    const ownsTop = [own.yAxis].flat().some((axis) => axis?.name);
    const option: EChartsOption = {
      animation: false,
      textStyle: { fontFamily: theme.color("font") },
      grid: {
        left: 4,
        right: 12,
        top: ownsTop ? 4 : 22,
        bottom: 4,
        outerBoundsMode: "same",
        outerBoundsContain: "all",
      },
      toolbox: zooms
        ? {
            top: 0,
            right: 10,
            padding: 2,
            itemSize: 12,
            itemGap: 12,
            iconStyle: { borderColor: theme.color("muted"), borderWidth: 1.3, borderCap: "round" },
            emphasis: { iconStyle: { borderColor: theme.color("accent") } },
            feature: {
              dataZoom: {
                filterMode: "none",
                yAxisIndex: 0,
                icon: { zoom: `path://${LENS}M7 5v4`, back: `path://${LENS}` },
                title: { zoom: "Drag to zoom", back: "Zoom out" },
                brushStyle: { color: theme.color("accent"), opacity: 0.12 },
              },
            },
          }
        : undefined,
      ...own,
      tooltip: {
        confine: true,
        transitionDuration: 0,
        backgroundColor: theme.color("raised"),
        borderColor: theme.color("line"),
        className: "tooltip",
        formatter: tooltipOf,
        ...[own.tooltip].flat()[0],
      },
    };
    // Merging keeps the user's zoom.
    chart.current?.setOption(option, { replaceMerge: ["series"] });
  });

  return <div class="chart" ref={box} style={{ height }} role="img" aria-label={label} />;
}
