/* The usual layout, with two more sections and three more symbols. */

INCLUDE flash.ld

build_number = 0x1234;

SECTIONS
{
  .drivers : { drivers_start = .; KEEP(*(.drivers)) drivers_end = .; } > flash
  .fixed ORIGIN(flash) + 64K : { *(.fixed) } > flash
}
