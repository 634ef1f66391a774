import { select } from 'd3-selection';
import { zoom, zoomIdentity, type D3ZoomEvent, type ZoomTransform } from 'd3-zoom';
import type { RefObject } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Layout } from './layout';

const MARGIN = 16;
/** From this scale on, a node's text can be read. */
export const READABLE_SCALE = 0.55;

export interface Zoom {
  transform: ZoomTransform;
  fit: () => void;
  scaleBy: (factor: number) => void;
  /** Brings a point into view at a readable scale, unless it already is. */
  reveal: (point: { x: number; y: number }) => void;
}

/** The graph stays fitted through resizes until the user moves it. The wheel zooms only with Ctrl, so the page still scrolls. */
export function useZoom(svg: RefObject<SVGSVGElement | null>, { width, height }: Layout): Zoom {
  const [transform, setTransform] = useState(zoomIdentity);
  const isFitted = useRef(true);
  const behaviour = useMemo(() => {
    const follow = (event: D3ZoomEvent<SVGSVGElement, unknown>): void => {
      isFitted.current = false;
      setTransform(event.transform);
    };
    const accepts = (event: MouseEvent): boolean => (event.type === 'wheel' ? event.ctrlKey || event.metaKey : !event.button);
    return zoom<SVGSVGElement, unknown>()
      .scaleExtent([0.01, 2.5])
      .wheelDelta(({ deltaY }: WheelEvent) => -Math.sign(deltaY) * Math.min(0.3, Math.abs(deltaY) / 100))
      .filter(accepts)
      .on('zoom', follow);
  }, []);

  const size = (): { across: number; down: number } => ({
    across: svg.current?.clientWidth ?? 0,
    down: svg.current?.clientHeight ?? 0,
  });
  const centre = (x: number, y: number, scale: number): void => {
    const { across, down } = size();
    if (svg.current)
      behaviour.transform(
        select(svg.current),
        zoomIdentity
          .translate(across / 2, down / 2)
          .scale(scale)
          .translate(-x, -y),
      );
  };
  const fit = (): void => {
    const { across, down } = size();
    centre(width / 2, height / 2, Math.max(0.01, Math.min(1, (across - 2 * MARGIN) / width, (down - 2 * MARGIN) / height)));
    isFitted.current = true;
  };

  useLayoutEffect(() => {
    if (!svg.current) return undefined;
    select(svg.current).call(behaviour).on('dblclick.zoom', null);
    fit();
    const observer = new ResizeObserver(() => {
      if (isFitted.current) fit();
    });
    observer.observe(svg.current);
    return () => {
      observer.disconnect();
    };
  }, [width, height]);

  return {
    transform,
    fit,
    scaleBy(factor) {
      if (svg.current) behaviour.scaleBy(select(svg.current), factor);
    },
    reveal({ x, y }) {
      const { across, down } = size();
      const [left, top] = transform.apply([x, y]);
      const isInView = transform.k >= READABLE_SCALE && left > 60 && left < across - 60 && top > 20 && top < down - 20;
      if (!isInView) centre(x, y, Math.max(transform.k, 0.8));
    },
  };
}
