// CRC-32 with a table in flash, which the preprocessor works out.
#define STEP(crc) ((crc) >> 1 ^ ((crc) & 1) * 0xEDB88320u)
#define ENTRY(byte) STEP(STEP(STEP(STEP(STEP(STEP(STEP(STEP(byte))))))))
#define FOUR(n) ENTRY(n), ENTRY(n + 1), ENTRY(n + 2), ENTRY(n + 3)
#define SIXTEEN(n) FOUR(n), FOUR(n + 4), FOUR(n + 8), FOUR(n + 12)
#define SIXTY_FOUR(n) SIXTEEN(n), SIXTEEN(n + 16), SIXTEEN(n + 32), SIXTEEN(n + 48)

static const uint32_t CRC_TABLE[256] = {SIXTY_FOUR(0u), SIXTY_FOUR(64u), SIXTY_FOUR(128u),
                                        SIXTY_FOUR(192u)};

static uint32_t crc32(const uint8_t *data, size_t length) {
  uint32_t crc = ~0u;
  for (size_t i = 0; i < length; i++) crc = CRC_TABLE[(uint8_t)crc ^ data[i]] ^ crc >> 8;
  return ~crc;
}
