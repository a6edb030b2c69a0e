//! The loaded objects of this process, as far as their symbols and bindings go.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::{ptr, slice};

use libc::{Elf64_Phdr, Elf64_Sym, PROT_EXEC, PROT_READ, PROT_WRITE, dl_phdr_info};

const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const DT_RELACOUNT: usize = 0x6fff_fff9;
const STB_WEAK: u8 = 2;

#[repr(C)]
struct Relocation {
    offset: usize,
    info: usize,
    addend: isize,
}

/// The program or one of its libraries.
pub struct Image<'a> {
    pub path: &'a CStr,
    base: usize,
    headers: &'a [Elf64_Phdr],
}

/// A place where the loader writes the address of a symbol.
pub struct Binding<'a> {
    pub name: &'a CStr,
    pub is_weak: bool,
    pub slot: *mut usize,
}

/// The loader is locked meanwhile, so `visit` must not call it.
pub fn for_each(mut visit: impl FnMut(&Image)) {
    unsafe extern "C" fn each(object: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object, and passes on the address of the closure below.
        unsafe {
            let dl_phdr_info { dlpi_name, dlpi_addr, dlpi_phdr, dlpi_phnum, .. } = *object;
            let headers = slice::from_raw_parts(dlpi_phdr, dlpi_phnum.into());
            let image =
                Image { path: CStr::from_ptr(dlpi_name), base: dlpi_addr as usize, headers };
            (*visit.cast::<&mut dyn FnMut(&Image)>())(&image);
        }
        0
    }
    let mut visit: &mut dyn FnMut(&Image) = &mut visit;
    // SAFETY: the closure outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
}

impl Image<'_> {
    fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        self.headers.iter().filter(move |it| it.p_type == kind).map(|it| {
            let start = self.base.wrapping_add(it.p_vaddr as usize);
            (start..start + it.p_memsz as usize, it.p_flags)
        })
    }

    pub fn holds(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|(range, _)| range.contains(&address))
    }

    fn dynamic(&self, tag: usize) -> Option<usize> {
        let (range, _) = self.segments(libc::PT_DYNAMIC).next()?;
        let first = ptr::with_exposed_provenance::<[usize; 2]>(range.start);
        // SAFETY: the segment is a mapped list of tags and values.
        let entries =
            unsafe { slice::from_raw_parts(first, range.len() / size_of::<[usize; 2]>()) };
        entries.iter().take_while(|it| it[0] != 0).find(|it| it[0] == tag).map(|it| it[1])
    }

    /// Some loaders have added the base to the tables' addresses, and some have not.
    fn table<T>(&self, tag: usize) -> Option<*const T> {
        let address = self.dynamic(tag)?;
        let mut both = [address, address.wrapping_add(self.base)].into_iter();
        both.find(|&it| self.holds(it)).map(ptr::with_exposed_provenance)
    }

    fn relocations(&self, tag: usize, size_tag: usize) -> &[Relocation] {
        let count = self.dynamic(size_tag).unwrap_or(0) / size_of::<Relocation>();
        // SAFETY: the table is mapped, and has this size.
        self.table(tag).map_or(&[], |first| unsafe { slice::from_raw_parts(first, count) })
    }

    pub fn bindings(&self) -> impl Iterator<Item = Binding<'_>> {
        let tables = self.table::<Elf64_Sym>(DT_SYMTAB).zip(self.table::<c_char>(DT_STRTAB));
        // Those without a symbol come first, and are nearly all.
        let data = self.relocations(DT_RELA, DT_RELASZ).iter();
        let data = data.skip(self.dynamic(DT_RELACOUNT).unwrap_or(0));
        data.chain(self.relocations(DT_JMPREL, DT_PLTRELSZ)).filter_map(move |relocation| {
            let (symbols, names) = tables?;
            // SAFETY: the loader has followed the same indexes.
            let (symbol, name) = unsafe {
                let symbol = symbols.add(relocation.info >> 32).read();
                (symbol, CStr::from_ptr(names.add(symbol.st_name as usize)))
            };
            let slot = ptr::with_exposed_provenance_mut(self.base.wrapping_add(relocation.offset));
            Some(Binding { name, is_weak: symbol.st_info >> 4 == STB_WEAK, slot })
        })
    }

    /// Writes a word even where the loader has made it read-only, if the system allows that.
    ///
    /// # Safety
    ///
    /// The word must be aligned, and the process must be sound with either value.
    pub unsafe fn overwrite(&self, word: *mut usize, value: usize) {
        // SAFETY: the call has no conditions.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page_of = |address: usize| address / page_size * page_size;
        let mut loaded = self.segments(libc::PT_LOAD);
        let Some((_, flags)) = loaded.find(|(range, _)| range.contains(&word.addr())) else {
            return;
        };
        let is_sealed = self
            .segments(libc::PT_GNU_RELRO)
            .any(|(range, _)| (page_of(range.start)..page_of(range.end)).contains(&word.addr()));
        let usual = PROT_READ
            | if flags & libc::PF_X != 0 { PROT_EXEC } else { 0 }
            | if flags & libc::PF_W != 0 && !is_sealed { PROT_WRITE } else { 0 };
        let page = word.map_addr(page_of).cast();
        // SAFETY: the page is this object's, and keeps every right that it had.
        unsafe {
            if libc::mprotect(page, page_size, usual | PROT_WRITE) == 0 {
                word.write_volatile(value);
                libc::mprotect(page, page_size, usual);
            }
        }
    }
}
