/* For a board that runs its code from flash:
 *
 *   flash:  code | constants | the data's first values
 *   ram:    stack | (guard | stack ...) | zeroed data | data | heap
 *
 * The stack comes first, so that it overflows out of RAM and never into data.
 * memory.ld is written from the board's file. It has the regions and the stacks' sizes. */

INCLUDE memory.ld

ENTRY(_start)

__stack_bottom = ORIGIN(ram);
__stack_top = __stack_bottom + __stack_size;

SECTIONS
{
  .boot : { KEEP(*(.boot)) } > flash
  .text : { *(.text .text.*) } > flash
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > flash
  __code_start = ADDR(.boot);
  __code_end = .;

  .bss __stack_top + (__cores - 1) * __stack_stride (NOLOAD) :
  {
    __bss_start = .;
    *(.bss .bss.* .sbss .sbss.* COMMON)
    . = ALIGN(8);
    __bss_end = .;
  } > ram

  /* Start-up leaves this as it finds it. */
  .noinit (NOLOAD) : { *(.noinit .noinit.*) } > ram

  /* Whatever else can be written, whatever its name, needs its first value copied. */
  .data : ALIGN(8)
  {
    __data_start = .;
    INPUT_SECTION_FLAGS(SHF_ALLOC & SHF_WRITE) *(*)
    . = ALIGN(8);
    __data_end = .;
  } > ram AT> flash

  __data_image = LOADADDR(.data);
  __heap_start = __data_end;
  __heap_end = ORIGIN(ram) + LENGTH(ram);

  /DISCARD/ : { *(.eh_frame .ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.* .comment) }
}
