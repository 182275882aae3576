ENTRY(reset)
MEMORY
{
  flash : ORIGIN = 0, LENGTH = 4M
  ram : ORIGIN = 0x20000000, LENGTH = 4M
}
SECTIONS
{
  .text : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : ALIGN(8) { data_start = .; *(.data .data.*) data_end = .; } > ram AT > flash
  .bss : { *(.bss .bss.*) bss_end = .; } > ram
  data_load = LOADADDR(.data);
  stack_bottom = 0x20100000;
  stack_top = stack_bottom + 32K;
  heap = stack_top;
}
