/* For a board whose loader puts the whole image in RAM:
 *
 *   code | constants | data | zeroed data | guard | stack | (guard | stack ...) | heap
 *
 * memory.ld is written from the board's file. It has the regions and the stacks' sizes. */

INCLUDE memory.ld

ENTRY(_start)

SECTIONS
{
  .boot : { KEEP(*(.boot)) } > ram
  .text : { *(.text .text.*) } > ram
  .note : { KEEP(*(.note.pvh)) } > ram
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > ram
  __code_start = ADDR(.boot);
  __code_end = .;

  /* On pages of its own: an emulator is slow to write to a page that holds code. */
  .data : ALIGN(4096) { *(.data .data.* .sdata .sdata.* .got) } > ram

  .bss (NOLOAD) : ALIGN(4096)
  {
    __bss_start = .;
    *(.bss .bss.* .sbss .sbss.* COMMON)
    . = ALIGN(8);
    __bss_end = .;
  } > ram

  /* Start-up leaves this as it finds it. */
  .noinit (NOLOAD) : { *(.noinit .noinit.*) } > ram

  __stack_bottom = ALIGN(__stack_guard) + __stack_guard;
  __stack_top = __stack_bottom + __stack_size;
  __heap_start = __stack_top + (__cores - 1) * __stack_stride;
  __heap_end = ORIGIN(ram) + LENGTH(ram);

  /* The data is in place already, so start-up has none to copy. */
  __data_image = __bss_start;
  __data_start = __bss_start;
  __data_end = __bss_start;

  /DISCARD/ : { *(.eh_frame .ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.* .comment) }
}

ASSERT(__heap_start <= __heap_end, "the program and its stacks will not fit in region 'ram'")
