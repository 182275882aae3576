/* The MPS2's memory, for the C programs. */

MEMORY
{
  flash : ORIGIN = 0, LENGTH = 4M
  ram : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(reset)

SECTIONS
{
  .text : { KEEP(*(.boot)) *(.text .text.*) } > flash
  .rodata : { *(.rodata .rodata.*) } > flash
  .data : ALIGN(4) { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > ram AT> flash
  .bss (NOLOAD) : { bss_start = .; *(.bss .bss.*) . = ALIGN(4); bss_end = .; } > ram
  data_image = LOADADDR(.data);
  stack_top = ORIGIN(ram) + LENGTH(ram);
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}
