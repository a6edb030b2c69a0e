//! Where each box, core and tag lies, in characters or in pixels.

use std::iter;

use super::Picture;
use super::domains::Domain;
use super::parts::Tag;

/// The sizes of one medium.
#[derive(Clone, Copy)]
pub struct Metrics {
    /// The least and the most that the picture may take.
    pub least_width: i32,
    pub width: i32,
    pub core: Size,
    pub letter: i32,
    /// A tag with no text.
    pub tag: Size,
    pub tag_gap: Size,
    /// From a box's left and right edges to the boxes in it, and to the cores in it.
    pub beside_boxes: i32,
    pub beside_cores: i32,
    /// From its top and bottom edges to its content.
    pub head: i32,
    pub foot: i32,
    /// Between boxes. At -1, neighbours share a border.
    pub gap: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub width: i32,
    pub height: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

#[derive(Default)]
pub struct Layout<'a> {
    pub size: Size,
    /// Each before those inside it.
    pub boxes: Vec<(Rect, &'a Domain)>,
    /// By core.
    pub cores: Vec<Rect>,
    pub tags: Vec<(Rect, &'a Tag)>,
}

/// Equal cells, row after row.
#[derive(Clone, Copy)]
pub struct Grid {
    cell: Size,
    gap: Size,
    columns: i32,
    rows: i32,
}

/// A domain, with the room that it needs.
struct Measured<'a> {
    domain: &'a Domain,
    size: Size,
    children: Vec<Measured<'a>>,
    /// Of its children, else of its cores.
    content: Grid,
    tags: Grid,
}

impl Grid {
    /// Full rows where the count allows, since hardware comes in round numbers.
    pub fn new(count: usize, cell: Size, gap: Size, room: i32) -> Self {
        let fitting = (((room + gap.width) / (cell.width + gap.width).max(1)).max(1) as usize)
            .min(count.max(1));
        let full = (fitting / 2 + 1..=fitting).rev().find(|&n| count.is_multiple_of(n));
        let columns = full.unwrap_or_else(|| count.div_ceil(count.div_ceil(fitting)));
        Self { cell, gap, columns: columns as i32, rows: count.div_ceil(columns) as i32 }
    }

    pub fn size(self) -> Size {
        if self.rows == 0 {
            return Size::default();
        }
        Size {
            width: self.columns * (self.cell.width + self.gap.width) - self.gap.width,
            height: self.rows * (self.cell.height + self.gap.height) - self.gap.height,
        }
    }

    pub fn cells(self, x: i32, y: i32) -> impl Iterator<Item = Rect> {
        let Size { width, height } = self.cell;
        (0..).map(move |index| Rect {
            x: x + index % self.columns * (width + self.gap.width),
            y: y + index / self.columns * (height + self.gap.height),
            width,
            height,
        })
    }
}

impl Rect {
    pub fn right(self) -> i32 {
        self.x + self.width
    }

    pub fn bottom(self) -> i32 {
        self.y + self.height
    }
}

impl Metrics {
    /// From a domain's side, top and bottom to its content.
    fn margins(&self, domain: &Domain) -> (i32, i32, i32) {
        match (domain.has_frame(), domain.children.is_empty()) {
            (false, _) => (0, 0, 0),
            (true, true) => (self.beside_cores, self.head, self.foot),
            (true, false) => (self.beside_boxes, self.head, self.foot),
        }
    }

    fn measure<'a>(&self, domain: &'a Domain, room: i32) -> Measured<'a> {
        let (side, head, foot) = self.margins(domain);
        let room = room - 2 * side;
        let children: Vec<_> = domain.children.iter().map(|c| self.measure(c, room)).collect();
        let (content, height) = match children.iter().map(|child| child.size.width).max() {
            None => {
                let grid = Grid::new(domain.cores.len(), self.core, Size::default(), room);
                (grid, grid.size().height)
            }
            Some(width) => {
                let gap = Size { width: self.gap, height: self.gap };
                let grid = Grid::new(children.len(), Size { width, height: 0 }, gap, room);
                let rows = children.chunks(grid.columns as usize);
                (grid, rows.map(|row| tallest(row) + self.gap).sum::<i32>() - self.gap)
            }
        };

        let letters = domain.tags.iter().map(|tag| tag.text.len()).max().unwrap_or(0) as i32;
        let tag = Size { width: self.tag.width + letters * self.letter, ..self.tag };
        let tag_room = content.size().width.max(room * 2 / 5);
        let tags = Grid::new(domain.tags.len(), tag, self.tag_gap, tag_room);
        let tags_height = tags.rows * (tag.height + self.tag_gap.height);
        let title = (domain.title().len() as i32 + 4) * self.letter;
        let width = (content.size().width.max(tags.size().width) + 2 * side).max(title);
        let size = Size { width, height: head + height + tags_height + foot };
        Measured { domain, size, children, content, tags }
    }
}

fn tallest(row: &[Measured]) -> i32 {
    row.iter().map(|child| child.size.height).max().unwrap_or(0)
}

impl<'a> Layout<'a> {
    pub fn of(picture: &'a Picture, metrics: &Metrics) -> Self {
        let root = metrics.measure(&picture.root, metrics.width);
        let (width, height) = (root.size.width.max(metrics.least_width), root.size.height);
        let mut layout = Self { size: Size { width, height }, ..Self::default() };
        layout.place(&root, Rect { x: 0, y: 0, width, height }, metrics);
        layout
    }

    /// Boxes stretch to fill `rect`, so that their edges line up.
    fn place(&mut self, measured: &Measured<'a>, rect: Rect, metrics: &Metrics) {
        let Measured { domain, children, content, tags, .. } = measured;
        if domain.has_frame() {
            self.boxes.push((rect, domain));
        }
        let (side, head, _) = metrics.margins(domain);
        let (left, mut y) = (rect.x + side, rect.y + head);
        if children.is_empty() {
            self.cores.extend(content.cells(left, y).take(domain.cores.len()));
            y += content.size().height;
        } else {
            let pitch = rect.width - 2 * side + metrics.gap;
            let edge = |column: i32| left + column * pitch / content.columns;
            for row in children.chunks(content.columns as usize) {
                let height = tallest(row);
                for (column, child) in iter::zip(0.., row) {
                    let (x, right) = (edge(column), edge(column + 1) - metrics.gap);
                    self.place(child, Rect { x, y, width: right - x, height }, metrics);
                }
                y += height + metrics.gap;
            }
            y -= metrics.gap;
        }
        self.tags.extend(tags.cells(left, y + metrics.tag_gap.height).zip(&domain.tags));
    }
}
