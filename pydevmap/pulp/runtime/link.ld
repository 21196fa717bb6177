/* Code runs from L2; data and stacks fill TCDM. GVSoC's loader cannot write
   TCDM, so .data is loaded into L2 and copied, and .bss is in no segment. */
ENTRY(_start)
MEMORY {
  L2   (rx) : ORIGIN = 0x1C008000, LENGTH = 480K
  /* Each core is left at least 1 KiB of stack. */
  TCDM (rw) : ORIGIN = 0x10000040, LENGTH = 56K - 0x40
}
PHDRS { text PT_LOAD; image PT_LOAD; private PT_TLS; data PT_LOAD; }
SECTIONS {
  .text : {
    KEEP(*(.text.start))
    *(.text .text.*)
    . = ALIGN(16);
    . += 16; /* A core fetches one line ahead. */
  } > L2 :text
  .l2 : { *(.l2 .l2.*) } > L2 :image
  .tdata : ALIGN(16) { __private_image = .; *(.tdata .tdata.*) . = ALIGN(4); } > L2 :image :private
  .tbss : { *(.tbss .tbss.*) } > L2 :image :private
  .data : {
    __data = .;
    *(.rodata .rodata.* .srodata .srodata.* .data .data.* .sdata .sdata.*)
    . = ALIGN(4);
    __data_end = .;
  } > TCDM AT> L2 :data
  .bss (NOLOAD) : ALIGN(64) {
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(16);
    __bss_end = .;
  } > TCDM :NONE
  /DISCARD/ : { *(.eh_frame .comment) }
}
__data_image = LOADADDR(.data);
__private_image_size = SIZEOF(.tdata);
__private_size = ALIGN(ADDR(.tbss) + SIZEOF(.tbss) - ADDR(.tdata), 16);
/* The stacks share what is left, each starting in the same bank. */
__stack_top = 0x10010000;
__stack_size = ABSOLUTE((__stack_top - ABSOLUTE(__bss_end)) / 8 & ~63);
